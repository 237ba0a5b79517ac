"""The command line, presets, viewer, videos and reports: what joins the world to the learners."""
