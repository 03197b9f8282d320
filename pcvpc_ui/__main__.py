from pcvpc_ui.cli import main

main(prog_name="pcvpc")
