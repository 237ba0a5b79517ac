from neurocar_app.cli import main

main()
