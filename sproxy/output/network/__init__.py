"""`net.lldp` as a picture: the links between devices, and the outputters that draw them."""
