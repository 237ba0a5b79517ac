"""One module for each command. They are imported only when their command runs."""
