"""The maths in float64, from the published formulas. Nothing here imports chipfit."""
