"""The frozen program's script."""

from brake.__main__ import main

main()
