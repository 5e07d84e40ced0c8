"""What standalone modules run on the board. standalone.py joins them; the computer never imports them."""
