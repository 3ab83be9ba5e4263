harken_part(engine)
