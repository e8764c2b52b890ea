from markovcord.cli import main

main()
