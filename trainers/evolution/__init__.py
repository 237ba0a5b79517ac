"""Ask/tell optimisers, and the learner that plays their generations."""
