from toolscout.cli.main import main

main()
