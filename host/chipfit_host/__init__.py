"""The computer's side of chipfit: it reads files, moves bytes and shows progress, but never learns."""
