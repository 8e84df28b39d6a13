from regress.cli import main

main(prog_name="regress")
