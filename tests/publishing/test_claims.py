"""How claims are shown."""

from matchinglaw.publishing.claims import Claim, claims_table


def test_a_negative_expected_value_has_a_minus_sign_and_an_exponent_keeps_its_hyphen():
    criterion = "Needs to be within 1e-06 of -0.25"
    claim = Claim("gap", "It falls", "Our question", -0.25, -0.25, -0.25, -0.25, criterion, "holds")
    shown = claims_table([claim._asdict()])
    assert "**Holds:** −0.25<br>" in shown and "within 1e-06 of −0.25." in shown
