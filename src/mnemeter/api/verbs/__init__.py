"""The methods of `Memory`, a class for each topic. Each only hands its arguments on."""
