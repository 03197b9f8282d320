"""The launcher, the command line, and what the pages share: state, widgets and the plot component."""
