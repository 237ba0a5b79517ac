"""Drawing with pygame-ce. Nothing imports pygame until a picture is asked for."""
