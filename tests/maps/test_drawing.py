import numpy as np
from PIL import Image

from fastex.maps.drawing.colours import LegendLine, class_colours
from fastex.maps.drawing.overlay import with_legend


def test_every_class_has_a_colour_of_its_own_and_the_legend_has_those_that_occur():
    numbers = np.array([[*range(1, 40), np.nan]])
    colours, legend = class_colours(numbers, [f"class {number}" for number in range(40)])
    assert len(np.unique(colours[0, :-1].round(), axis=0)) == 39
    assert np.isnan(colours[0, -1]).all()
    assert [line.text for line in legend] == [f"class {number}" for number in range(1, 40)]


def test_any_text_stays_one_short_line_of_a_legend():
    def page(text):
        return with_legend(Image.new("RGB", (9, 9)), [LegendLine(text)])

    assert page("a\nb\udcff") == page(r"a\nb\udcff")
    assert page("a" * 10_000) == page("a" * 100)
