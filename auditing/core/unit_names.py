"""The ways in which a unit is spelt."""

_SPELLINGS = (
    "oz ounce, floz fluidounce, lb pound, kg kilo kilogram, g gr gm gram gramme, mg milligram, t ton tonne, st stone, "
    "l ltr litre liter, ml millilitre milliliter, cl, dl, gal gallon, pt pint, qt quart, "
    "mm millimetre millimeter, cm centimetre centimeter, m metre meter, km kilometre kilometer, "
    "in inch inches, ft foot feet, yd yard, mi mile, mph, kph km/h, sqft, sqm, acre, ha hectare, "
    "ms millisecond, s sec second, min minute, h hr hour, d day, wk week, mo mth month, y yr year, "
    "°c degc celsius, °f degf fahrenheit, kb, mb, gb, tb, kcal, kj, kw, kwh, hp, "
    "% pct percent, $ usd dollar, € eur euro, £ gbp, ¥ jpy yen, cent"
)
_UNITS = {spelling: unit.split()[0] for unit in _SPELLINGS.split(", ") for spelling in unit.split()}


def unit_named(text: str) -> str | None:
    """The same for "oz", "OZ." and "ounces". None if it is no known unit."""
    word = text.replace(".", "").replace(" ", "")
    word = word if word in ("M", "G", "T", "Mb", "Gb") else word.lower()  # Millions, and bits.
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)
