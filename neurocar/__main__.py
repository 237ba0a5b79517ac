from neurocar.cli import main

main()
