from zamler.cli import main

main()
