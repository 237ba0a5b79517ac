"""NEAT: species of networks whose topology grows."""
