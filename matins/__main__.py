from matins.cli import main

main()
