harken_part(speakers)
