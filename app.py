import streamlit as st

from pcvpc_ui import server, state
from pcvpc_ui.navigation import PAGES, page
from pcvpc_ui.start import start


def main() -> None:
    current = st.navigation([page(title) for title in PAGES], position="top")
    state.workspace().page = current.title
    start()
    current.run()


app = st.App(main, middleware=server.MIDDLEWARE, routes=server.ROUTES, lifespan=server.lifespan)
