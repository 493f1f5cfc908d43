from helm_tools.cli.main import main

main()
