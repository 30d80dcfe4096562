"""Devices, PIN counts and settings, as people save them."""

import pytest

from pinfold import plan, simulate
from pinfold.common.numbers import read_seconds
from pinfold.common.user_files import read_toml
from pinfold.errors import InputError, NewerFormat
from pinfold.models.device_file import read_device
from pinfold.models.devices import SAFENET_A700, Rates, rates_of
from pinfold.models.pin_space import read_pins


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        "pin,count\n1234,1500\n0123,300\n0000,200\n",
        "1234,1500\n0123,300\n0000,200",
        "\ufeffPIN;Count\r\n1234;1500\r\n\r\n0123;300\r\n0000;200\r\n;\r\n",
        'Leaked PINs, 2024\n\npin,count\n"1234","1,500"\n"0123",300\n0000,200\nTotal,2000\n',
        "Count\tPin code\n1 500\t1234\n300\t0123\n200\t0000\n",
        "PIN rank,PIN,user share,count\n101,1234,1,1500\n102,0123,1,300\n103,0000,1,200\n,,,2000",
        "rank,pin,frequency\r1,1234,1.5e3\r2,0123,300.0\r3,0000,200\r",
        '# a comment\n\'1234, 1000\n="0123", 300\n0000, 200\n1234, 500\n',
    ],
)
def test_pin_counts_are_read_however_they_were_saved(saved, text):
    space = read_pins("pins", saved(text))
    assert (space.size, space.groups) == (10_000, ((0.75, 1), (0.15, 1), (0.1, 1)))


def test_leading_zeros_tell_pins_apart(saved):
    with pytest.warns(UserWarning, match="several lengths"):
        space = read_pins("pins", saved("0123,1\n123,1\n00123,2\n"))
    assert (space.size, space.groups) == (111_000, ((0.5, 1), (0.25, 2)))


def test_other_pins_share_what_is_left(saved):
    space = read_pins("pins", saved("1234,100\n5555,0\nother,900\n"))
    assert [space.chance(pins) for pins in (1, 2, 9999)] == pytest.approx(
        [0.1, 0.1 + 0.9 / 9998, 1]
    )
    assert [space.most_within(chance) for chance in (0.05, 0.1, 0.1001)] == [0, 1, 2]


def test_skewed_pins_raise_a_thiefs_chance_and_so_the_fleet_that_limits_it(saved):
    file = saved("".join(f"{pin:06},{10**6 // pin}\n" for pin in range(1, 5000)))
    even, skewed = plan(), plan(pins=file)
    assert skewed.guess_chance > 0.1
    assert skewed.theft_chance > 1000 * even.theft_chance
    wary = plan(pins=file, max_theft_chance=0.9 * skewed.theft_chance)
    assert wary.hsms > skewed.hsms


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no row of a PIN"),
        ("pin,count\n1234,0\n", "no row of a PIN"),
        ("1234;1.500\n", "line 1: the count 1.500 is ambiguous"),
        ("1234,1,500\n", "line 1 has more than 2 cells"),
        ("1234,5\n0000,-1\n", "line 2: a count is a whole number"),
        ("pin,count\n1234,\n0000,5\n", "line 2: a count is a whole number"),
        ("1234,5\n0000\n", "line 2: a count is a whole number"),
        ("1234,5\n1.2E+03,1\n", "line 2: the PIN is not all digits"),
        ("1,50\n2,40\n", "3 to 12 digits"),
        ("pin,count\n123O,5\n0000,1\n", "line 2: the PIN is not all digits"),
        ("123O,5\n0000,1\n", "line 1: the PIN is not all digits"),
        ("old pin,new pin,count\n1234,0000,5", "which columns"),
        ("1234567890123,1\n", "3 to 12 digits"),
        ("1234,5\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_pin_file_is_named(saved, text, complaint):
    with pytest.raises(InputError, match=f"file.csv.*{complaint}"):
        read_pins("pins", saved(text))


def test_a_device_keeps_its_own_rates_and_scales_the_rest(saved):
    text = "\ufeffPrice_USD = 1,200\r\nmultiplications-per-second = 80\r\n"
    text += "\r\n[Rates]\r\nHMAC = 5e4\r\n"
    device = read_device("device", saved(text, "mine.toml"))
    assert (device.name, device.price_usd) == ("mine", 1200)
    assert (rates_of(device).hmac, rates_of(device).pairing) == (5e4, 10 * Rates().pairing)
    assert read_device("device", "SafeNet A700") == SAFENET_A700


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("price_usd = 5", "needs price_usd and multiplications_per_second"),
        ("# nothing", "holds no settings"),
        ("prise_usd = 5", "did you mean price_usd"),
        ("price_usd = -5", "price_usd must be a number"),
        ("price_usd = 5\nPRICE_USD = 6", "given twice"),
        ("price_usd: 5", "line 1"),
        ("a = " + "[" * 5000 + "]" * 5000, "nests more than"),
        ("#" * 2**21, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_device_file_is_named(saved, text, complaint):
    with pytest.raises(InputError, match=f"mine.toml.*{complaint}"):
        read_device("device", saved(text, "mine.toml"))


def test_a_scenario_finds_its_device_beside_it_and_yields_to_keywords(saved):
    saved("price_usd = 5\nmultiplications_per_second = 80", "quick.toml")
    text = 'device = "quick.toml"\nrecoveries_per_year = 10,000,000 # a year\nf_live = 1/32\n'
    file = saved(text + "HSMs = 50\nslots = 2^16\nduration = 10 min\n", "fleet.toml")
    s = simulate(file, hsms=60).scenario
    found = s.device.name, s.recoveries_per_year, s.f_live, s.hsms, s.slots, s.duration
    assert found == ("quick", 1e7, 1 / 32, 60, 2**16, 600)


def test_a_later_version_is_refused(saved):
    assert read_toml(saved("version = 1\nhsms = 5")) == {"hsms": 5}
    with pytest.raises(NewerFormat):
        read_toml(saved("version = 2"))


def test_times_are_read_with_their_units():
    assert {read_seconds(text) for text in (5400, "5,400", "5.4e3 s", "90min", "1.5 Hours")} == {
        5400
    }
    assert {read_seconds(text) for text in ("h", "5 parsecs", "1,5 h", None)} == {None}
