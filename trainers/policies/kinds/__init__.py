"""The kinds of network, one a file. A stored network names its kind by its tag."""
