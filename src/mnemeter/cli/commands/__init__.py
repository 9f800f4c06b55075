"""One module for each section of `mnemeter --help`, with its `TITLE` and its `COMMANDS` in order."""
