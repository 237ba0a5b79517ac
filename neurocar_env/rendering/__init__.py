"""Drawing with pygame-ce. Nothing imports this package until a picture is asked for."""
