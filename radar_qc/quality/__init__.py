"""How far each bin can be trusted: beam blockage, attenuation, and the quality index that takes them in."""
