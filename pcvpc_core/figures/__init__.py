"""Each figure is described once as data (`spec`), then drawn by Plotly (`screen`) or matplotlib (`files`)."""
