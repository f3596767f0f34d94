"""The names that columns usually have, and what else a name says."""

import re
from itertools import pairwise
from typing import NamedTuple

NODES = ("enodeb", "gnodeb", "rnc", "site")  # what a cell may be numbered within
KEY_PARTS = ("radio", "mcc", "mnc", "lac", *NODES, "cell_id")

# The usual names of each meaning, as `plain` writes them: the likeliest first, and those that are
# equally likely joined by slashes. A name with a star is telling enough to count as part of a
# longer one, as `imsi` does in hashed_imsi.
_NAMES = {
    "trip_id": "tripid* trip/tripno/tripnumber/trajectoryid/trajid/trajectory/journeyid trackid",
    "user_id": "userid* user/uid/subscriberid*/subscriber/personid deviceid/device/phoneid"
    " servedimsi servedmsisdn imsi* msisdn* callerid caller imei*",
    "time": "timestamp*/datetime*/time/eventtime/recordtime timeutc utctime starttime callstart"
    " calltime trackedat measuredat recordedat times ts t epoch unixtime timeofday start",
    "start": "start starttime* startedat started starttimestamp departure departuretime",
    "end": "end endtime* endedat finishedat ended endtimestamp arrival arrivaltime",
    "date": "date day days eventdate startdate calldate countdate reportdate surveydate",
    "call_direction": "calldirection direction dir inout incoming isincoming outgoing isoutgoing"
    " calltype recordtype cdrtype eventtype type",
    "radio": "radio rat rattype radiotype technology tech networktype act",
    # Beside the network that serves a roamer, a plain `mcc` is the roamer's own.
    "mcc": "cellmcc servingmcc visitedmcc networkmcc mcc* mobilecountrycode",
    "mnc": "cellmnc servingmnc visitedmnc networkmnc mnc* net mobilenetworkcode",
    "lac": "lac* tac area lactac locationareacode trackingareacode areacode",
    "enodeb": "enodebid* enodeb enbid enb",
    "gnodeb": "gnodebid* gnodeb gnbid gnb",
    "rnc": "rncid* rnc",
    "site": "towerid tower btsid siteid site stationid",
    "sector": "sectorid sector sectorno localcellid localcell lcid",
    "cell_id": "cellid* cell cid ci eci nci cellidentity cgi ecgi ncgi antennaid antenna"
    " startcellid firstcellid startcell firstcell",
    "valid_from": "validfrom* dateoffirstservice firstservice activefrom effectivefrom startdate"
    " datefrom fromdate onairdate activationdate commissioned",
    "valid_to": "validto* validuntil dateoflastservice lastservice activeto activeuntil"
    " effectiveto enddate dateto todate offairdate deactivationdate decommissioned",
    "samples": "samples",
    "lon": "lon*/longitude*/lng*/long x easting xcoord",
    "lat": "lat*/latitude* y northing ycoord",
    "azimuth": "azimuth* azi az bearing orientation",
    "range": "range rangem rangekm radius radiusm radiuskm",
    "id": "linkid id osmid osmwayid wayid roadid edgeid segmentid",
    "direction": "directed oneway direction dir traveldir dirtravel onewaydir onewaycode"
    " directionality directionoftravel traveldirection",
    "class": "highway fclass facilitytype linktypename roadclass class funcclass functionalclass"
    " fsystem roadclassification roadtype factype linktype",
    "speed": "freespeed freeflowspeed ffspeed maxspeed* speedlimit* speed speedkmh speedkph"
    " speedmph speedab abspeed",
    "back_speed": "speedba baspeed maxspeedbackward",
    "from_node": "fromnodeid fromnode fromnodeno fnode anode nodea startnode startnodeid inode"
    " refinid fjnctid tnidf u source a",
    "to_node": "tonodeid tonode tonodeno tnode bnode nodeb endnode endnodeid jnode nrefinid"
    " tjnctid tnidt v target b",
    "from_level": "fzlev fzlevel fromzlev fromzlevel fromlevel flevel felev fromelev startlevel"
    " refzlevel nodelevelf startgradeseparation",
    "to_level": "tzlev tzlevel tozlev tozlevel tolevel tlevel telev toelev endlevel nrefzlevel"
    " nodelevelt endgradeseparation",
    "level": "level zlevel zlev layer gradelevel bridge",
    "uses": "alloweduses alloweduse modes allowedmodes",
    "connector": "iscentroidconnector centroidconnector isconnector connector centroid",
    "junction": "junction",
    "stay_id": "stayid* stay staypointid visitid checkinid",
    "poi_id": "poiid* poi venueid* venue placeid",
    "poi_source": "poisource",
    "kind": "kind purpose",
    "uncertainty_m": "uncertaintym uncertainty accuracym accuracy",
    "name": "name poiname venuename placename title",
    "category": "category* fclass type amenity class",
    "popularity": "popularity* visits checkins likes queries",
    "zone_id": "zoneid* zone zoneno taz tazid geoid",
    "population": "population* pop totalpop residents inhabitants",
    "weight": "weight* expansionfactor factor expansion",
    "count_id": "countid* countpointid counterid stationid station siteid site locationid"
    " detectorid rcstation counter",
    "count": "count counts vehicles volume aadt* adt aawt flow traffic observed allmotorvehicles"
    " totalvolume totalvehicles vol total",
    "heading": "direction* dir directionoftravel traveldirection traveldir dirtravel heading"
    " bearing azimuth bound federaldirection",
    "period": "period timeperiod hour hh hr",
    "lane": "lane laneid laneno lanenumber lanenum travellane laneoftravel lanecode",
    "interval": "time starttime timestamp datetime intervalstart interval timeperiodending"
    " endtime timeending intervalend start",
    "minute": "minute mm min",
    "year": "year yr countyear aadtyear yearrecord",
}
_USUAL = {meaning: [tier.split("/") for tier in names.split()] for meaning, names in _NAMES.items()}
# The letters that stand for a link's ends are too likely to be values, to tell a header by.
_KNOWN = {name for names in _NAMES.values() for name in re.findall(r"\w+", names)} - set("abuv")

# Words that make a longer name mean something else, as in home_mcc, imsi_type or load_timestamp.
_ELSE = {"type", "count", "flag", "status", "error", "err", "accuracy", "delta", "diff", "backward"}
_ELSE |= {"prev", "previous", "next", "old", "neighbor", "neighbour", "target", "parent"}
_NOT_NOW = {"home", "work"}
_NOT_HERE = {*_NOT_NOW, "dest", "destination", "last", "end"}
_NOT_SERVING = {"home", "hplmn", "sim", "imsi", "subscriber", "user", *_NOT_HERE}
_ELSE_FOR = {
    "user_id": {"mcc", "mnc", "prefix", "tac", "country"},
    "time": {"load", "loaded", "insert", "inserted", "ingest", "ingestion", "etl", "updated"}
    | {"export", "file", "processed", "processing", "upload", "uploaded"},
    "cell_id": {"physical", *_NOT_HERE},
    "population": {"density"},
    **dict.fromkeys(("lac", "enodeb", "gnodeb", "rnc"), _NOT_HERE),
    **dict.fromkeys(("mcc", "mnc"), _NOT_SERVING),
    **dict.fromkeys(("lon", "lat"), _NOT_NOW),
}

_SIDES = {
    "caller": "caller callingparty calling originating sender aparty a",
    "callee": "callee calledparty called recipient receiver terminating bparty b",
    "other": "otherparty other counterparty counterpart correspondent peer partner contact",
}
_PHONES = ("", "id", "number", "num", "nbr", "no", "party", "phone", "phonenumber")
_OF_A_PARTY = ("user_id", "lon", "lat", *KEY_PARTS, "sector")
_SIDED = {*_PHONES, *(name for m in _OF_A_PARTY for name in re.findall(r"\w+", _NAMES[m]))}
_COUNT = "(?:volume|vol|count|flow)? ?"
_NUMBERED_COUNT = re.compile(rf"{_COUNT}\d\d?(?:00)?")
_TIME_OF_DAY = re.compile(  # h07, 07:15, 7-8, 7 am or 7:00-8:00 AM
    rf"{_COUNT}(?:(?:hour|hr|h) ?\d[\d -]*|\d\d?(?::\d\d| ?[ap]m| ?- ?\d)[\d :apmto-]*)"
)


class Party(NamedTuple):
    """Whose a column of call records is, and the rest of its name."""

    side: str  # caller, callee, or other: whichever of them the row's own phone is not
    word: str  # that says so
    rest: str


def plain(column: str) -> str:
    """Return a column's name without case, spacing or punctuation."""
    return "".join(words(column))


def words(column: str) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return re.findall(r"[^\W_]+", column.casefold())


def is_known(column: str) -> bool:
    """Say whether this is a usual name for a column of any input."""
    return plain(column) in _KNOWN


def party_of(column: str) -> Party | None:
    """Return the party to a call that a name speaks of, as called_msisdn and LAC_Caller do."""
    name = plain(column)
    for side, names in _SIDES.items():
        for word in names.split():
            rests = {name.removeprefix(word), name.removesuffix(word)} - {name}
            if len(word) == 1:  # `aid` and `ano` are words of their own
                rests -= {"", "id", "no"}
            elif word in words(column):  # among others, as in hashed_called_msisdn
                return Party(side, word, "".join(w for w in words(column) if w != word))
            if rest := rests & _SIDED:
                return Party(side, word, rest.pop())
    return None


def candidates(columns: list[str], meaning: str, sides: tuple[str, ...] = ()) -> list[str]:
    """Return the columns whose names are the likeliest for a meaning, the best of them first.

    With `sides`, they are those of these parties to a call. Otherwise none is the far party's.
    """
    parties = {c: party_of(c) if meaning in _OF_A_PARTY else None for c in columns}
    wanted = sides or (None, "caller")
    columns = [c for c, party in parties.items() if (party and party.side) in wanted]
    rests = {c: party.rest for c in columns if (party := parties[c])}
    others = _ELSE | _ELSE_FOR.get(meaning, set())
    tiers = _USUAL[meaning]
    for names in (
        {c: {plain(c)} for c in columns},
        {c: {rest} for c, rest in rests.items()},
    ):
        for tier in tiers:
            if found := [c for name in tier for c in names if name.rstrip("*") in names[c]]:
                return found
    phrases = {c: _phrases(c) for c in columns if others.isdisjoint(words(c))}
    for tier in tiers:
        telling = [name[:-1] for name in tier if name.endswith("*")]
        if found := [c for name in telling for c in phrases if name in phrases[c]]:
            return list(dict.fromkeys(found))
    return [c for c, rest in rests.items() if meaning == "user_id" and rest in _PHONES]


def find(columns: list[str], meaning: str) -> str | None:
    """Return the column with a usual name for the meaning, unless several are equally likely."""
    found = candidates(columns, meaning)
    return found[0] if len(found) == 1 else None


def _phrases(column: str) -> set[str]:
    parts = words(column)
    return {*parts, *(a + b for a, b in pairwise(parts))}


def hour_columns(columns: list[str]) -> list[str]:
    """Return the columns that are named for times of day, if there are several.

    Plain numbers, as in volume_7, may be lanes or kinds of vehicle unless there are 24 of them.
    """
    names = {column: column.lower().replace("_", " ").strip() for column in columns}
    timed = [column for column, name in names.items() if _TIME_OF_DAY.fullmatch(name)]
    numbered = [column for column, name in names.items() if _NUMBERED_COUNT.fullmatch(name)]
    return timed if len(timed) > 1 else numbered * (len(numbered) == 24)
