from outfitter.cli import main

main()
