"""The methods of `Memory`, a class for each topic. Each hands its arguments to the module that does the work."""
