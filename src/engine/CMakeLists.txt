harken_part(engine PkgConfig::libav)
