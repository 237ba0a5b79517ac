"""From a user's file to a track: file, picture, edges, line, track."""
