harken_part(network)
