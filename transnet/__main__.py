"""`python -m transnet` is the `transnet` command."""

from transnet.cli import main

if __name__ == "__main__":
    main(prog_name="transnet")
