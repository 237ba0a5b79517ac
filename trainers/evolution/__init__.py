"""Ask/tell optimisers and their operators."""
