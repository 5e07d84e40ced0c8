"""Everything that learns. The training switch leaves this folder out of the build."""
