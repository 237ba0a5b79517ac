"""The import graph, with imports inside functions and under TYPE_CHECKING."""

import graphlib

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph("neurocar", "neurocar_base", "neurocar_env", "trainers", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()  # raises a CycleError that lists the cycle
