"""Questions asked of a finished check: is the misfit real, does it survive other bins, whom does it rest on?"""
