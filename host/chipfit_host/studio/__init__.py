"""`chipfit studio`: a local web page that is a window onto the teaching console of a board."""
