import pytest

from stroke_core.errors import InputError
from stroke_core.server.login import authorize_claims, check_login_settings

ACCESS = {"users": ["Guest@other.example"], "domains": ["clinic.example"]}
AUTH = {
    "redirect_uri": "https://lab.example/oauth2callback",
    "cookie_secret": "x" * 32,
    "client_id": "a",
    "client_secret": "b",
    "server_metadata_url": "https://login.example/.well-known/openid-configuration",
}


def make_claims(email, **changes):
    return {"is_logged_in": True, "iss": "issuer", "sub": "1", "email": email, "email_verified": True} | changes


@pytest.mark.parametrize("email", ["a@clinic.example", "A@CLINIC.example", "guest@other.example"])
def test_allowlisted_users_and_domains_are_authorized(email):
    assert authorize_claims(make_claims(email), ACCESS) == "issuer#1"


@pytest.mark.parametrize(
    "who",
    [
        {"is_logged_in": False},
        make_claims("a@clinic.example", email_verified=False),
        make_claims("a@clinic.example", email_verified="false"),
        make_claims("a@clinic.example", email_verified=None),
        make_claims("clinic.example"),
        make_claims("a@other.example"),
        make_claims("a@sub.clinic.example"),
        make_claims("a@notclinic.example"),
        make_claims("a@clinic.example@other.example"),
    ],
)
def test_unlisted_or_unverified_accounts_are_rejected(who):
    with pytest.raises(InputError):
        authorize_claims(who, ACCESS)


@pytest.mark.parametrize(
    ("verification", "is_accepted"),
    [
        ({"xms_edov": True}, True),
        ({"xms_edov": "1"}, True),
        ({"xms_edov": False}, False),
        ({"xms_edov": "0"}, False),
        ({"xms_edov": True, "email_verified": False}, False),
        ({"preferred_username": "a@clinic.example"}, False),
    ],
)
def test_entra_id_address_is_trusted_only_with_a_verified_domain(verification, is_accepted):
    claims = {"is_logged_in": True, "iss": "issuer", "sub": "1", "tid": "tenant", "email": "a@clinic.example"}
    if is_accepted:
        assert authorize_claims(claims | verification, ACCESS) == "issuer#1"
    else:
        with pytest.raises(InputError, match="has not verified"):
            authorize_claims(claims | verification, ACCESS)


def test_reassigned_address_does_not_inherit_a_workspace():
    assert authorize_claims(make_claims("a@clinic.example"), ACCESS) != authorize_claims(
        make_claims("a@clinic.example", sub="2"), ACCESS
    )


@pytest.mark.parametrize(
    ("auth", "access", "cause"),
    [
        (AUTH | {"client_id": ""}, ACCESS, "lacks client_id"),
        (AUTH | {"cookie_secret": "change-me"}, ACCESS, "32 or more"),
        (AUTH, {}, "who may sign in"),
        (AUTH, {"domains": "clinic.example"}, "write a list"),
    ],
)
def test_unsafe_settings_are_refused_with_their_cause(auth, access, cause):
    check_login_settings(AUTH, ACCESS)
    with pytest.raises(InputError, match=cause):
        check_login_settings(auth, access)
