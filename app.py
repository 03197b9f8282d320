import streamlit as st

from pcvpc_ui import server
from pcvpc_ui.navigation import PAGES, page
from pcvpc_ui.start import start


def main() -> None:
    current = st.navigation([page(title) for title in PAGES], position="top")
    start()
    current.run()


app = st.App(main, middleware=server.MIDDLEWARE, routes=server.ROUTES, lifespan=server.lifespan)
