"""The Python functions. `make stubs` writes this file from the declarations."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from .core.api import CellTrailError, FilePath, InputError, InstallationError, ResourceError, Result, Table

__all__ = ['CellTrailError', 'InputError', 'InstallationError', 'ResourceError', 'Result', 'annotate', 'check', 'compare', 'coverage', 'evaluate', 'flows', 'inspect', 'match', 'refine', 'report', 'sample', 'stays', 'sweep', 'train', 'train_poi']
__version__: str

def classFactory(iface: Any) -> Any: ...

def match(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    rail: Table | None = None,
    stations: Table | None = None,
    method: Literal['search', 'dmm'] | None = None,
    model: FilePath | None = None,
    only: str | Sequence[str] | None = None,
    turn_penalty: float = 10.0,
    u_turn_penalty: float = 40.0,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    weekend: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    seed: int = 0,
    spark: str | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Result:
    """Finds each trip's mode, and its route by road or rail. Days are first cut at their stays.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an
            extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        rail: An OpenStreetMap file or a layer of tracks, or none for no railway. By default, the
            railways in the roads' OpenStreetMap file.
        stations: Points beside the tracks, if the railway's own file has none.
        method: search needs no model, and is the default without one. dmm is the learned matcher.
            GPS always gets the search.
        model: For dmm: a trained model, or else the shipped one.
        only: Match only the trips with these ids, or these users where records name no trip.
        turn_penalty (s): The driving time that a driver would give to avoid a turn.
        u_turn_penalty (s): The driving time that a driver would give to avoid a U-turn.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        weekend: The days on which few go to work. Those of the time zone's country if not given.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        spark: A cluster to run on, such as yarn or spark://host:7077. The data is sent to it.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.
        resume: Go on from the finished parts of a stopped run that had the same result file.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.match(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf")
    """

def stays(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    weekend: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    spark: str | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Result:
    """Finds where each user stayed, their home and workplace, and the trips between the stays.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. They place cells better.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        weekend: The days on which few go to work. Those of the time zone's country if not given.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        spark: A cluster to run on, such as yarn or spark://host:7077. The data is sent to it.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.
        resume: Go on from the finished parts of a stopped run that had the same result file.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.stays(records="town/days.csv", towers="town/towers.csv", stay_span=15)
    """

def coverage(
    *,
    records: Table | None = None,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    rail: Table | None = None,
    stations: Table | None = None,
    survey: Table | None = None,
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> Result:
    """Learns each cell's place and size from records, a survey or both, for use on other days.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. They place cells better. Or
            give a place or an extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        rail: An OpenStreetMap file or a layer of tracks, or none for no railway. By default, the
            railways in the roads' OpenStreetMap file.
        stations: Points beside the tracks, if the railway's own file has none.
        survey: A drive test or a phone's log: a time, a cell and a GPS position in each row.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.coverage(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf", out="coverage.gpkg")
    """

def flows(
    *,
    routes: Table,
    mode: Literal['all', 'road', 'rail', 'walk'] = 'all',
    zones: Table | None = None,
    hexagon: float = 0.0,
    factor: float = 1.0,
    weights: Table | None = None,
    by_population: bool = False,
    counts: Table | None = None,
    count_period: str = 'day',
    fit_counts: bool = False,
    car_share: float = 1.0,
    occupancy: float = 1.0,
    select_link: str | None = None,
    dates: str | None = None,
    baseline: Table | None = None,
    screenlines: Table | None = None,
    junction: str | None = None,
    junction_radius: float = 40.0,
    corridor: str | None = None,
    only_questions: bool = False,
    places: Table | None = None,
    roads: Table | None = None,
    am_peak: str = '7-10',
    pm_peak: str = '16-19',
    inter_peak: str | None = None,
    periods: str | None = None,
    weekend: str | Sequence[str] | None = None,
    fewest_people: int = 5,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    threads: int = 0,
    spark: str | None = None,
    out: FilePath | None = None,
    export: FilePath | None = None,
    overwrite: bool = False,
) -> Result:
    """Counts person trips on each link and between zones. The result names nobody. Its figures
    carry noise, and those from few people are withheld or estimated.

    Args:
        routes: The GeoPackage that match wrote. One from stays gives the matrices alone.
        mode: Count only the trips of one mode. With all, road and rail each have their volumes.
        zones: Polygons to count trips between. Without them, hexagons are fitted to the trips.
        hexagon (m): The distance between hexagons' centres. 0 takes the least that shows most
            trips.
        factor: How many people each user stands for.
        weights: For each user, how many people they stand for.
        by_population: Let the users who live in a zone stand for its population.
        counts: Points with counted vehicles, to check the volumes against.
        count_period: What a count covers, unless its row says so.
        fit_counts: Reweight the trips, as little as possible, so that the volumes meet the
            counts.
        car_share: The share of road trips that go by car. It turns persons into vehicles.
        occupancy: The persons in a car. It turns persons into vehicles.
        select_link: Count only the trips that use the link with this id.
        dates: Count only the trips that start on these local dates, both included.
        baseline: Earlier flows, to map the change from. Each change has an interval.
        screenlines: Lines or polygons, to count the trips that cross them.
        junction: The longitude and latitude of a junction, to count its turning movements.
        junction_radius (m): All within it is one junction. Make it larger for a roundabout or an
            interchange.
        corridor: The longitudes and latitudes of two points, to time the journeys between them.
        only_questions: Answer for the screenlines, junction or corridor, without volumes and
            matrices.
        places: The GeoPackage that annotate wrote, to count the visits per POI too.
        roads: The roads that were matched to. With them, GMNS holds the unused links too.
        am_peak: Its local hours, to the quarter hour.
        pm_peak: Its local hours, to the quarter hour.
        inter_peak: Its local hours, to the quarter hour.
        periods: Periods of a weekday, each with a name and its hours. They may overlap.
        weekend: The days of the weekend. Those of the routes if not given.
        fewest_people: A figure from fewer people is withheld or estimated, and all carry noise.
            With 1, figures are exact, and are personal data.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        spark: A cluster to run on, such as yarn or spark://host:7077. The data is sent to it.
        out: The GeoPackage to write.
        export: Also write the matrices as CSV and OMX, and the network with its volumes as GMNS.
        overwrite: Replace an earlier result.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.flows(routes="routes.gpkg", factor=100)
    """

def report(
    *,
    flows: Table,
    title: str = 'Travel flows from phone records',
    out: FilePath,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Writes the maps and checks of some flows as one HTML file, to print or to hand to a
    client.

    Args:
        flows: The GeoPackage that flows wrote.
        title: The heading of the report, such as the name of the study.
        out: The HTML file to write.
        overwrite: Replace an earlier result.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.report(flows="flows.gpkg", out="report.html")
    """

def train(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    truth: Table | None = None,
    architecture: Literal['guided', 'paper'] | None = None,
    labels: str | Sequence[str] | None = None,
    model: FilePath | None = None,
    minutes: float = 15.0,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] = 'auto',
    hidden_size: int = 0,
    without: str | Sequence[str] | None = None,
    batch_size: int = 0,
    learning_rate: float = 0.0,
    dropout: float = 0.1,
    window: int = 2,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    seed: int = 0,
    out: FilePath,
    overwrite: bool = False,
    resume: bool = False,
) -> dict[str, Any]:
    """Fits DMM to your roads, towers and records, and compares it with the starting model.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an
            extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        truth: Where some of the trips really went: lines, or GPS points with times.
        architecture: guided chooses among the search's routes, and is the more accurate. paper is
            the DMM paper's own model, which matches with no search. If not given: the starting
            model's.
        labels: The search's routes, drives simulated on your roads and towers, or your truth. If
            not given: the simulator, or for the paper's model the search; and any truth.
        model: The model to start from. The shipped one if not given.
        minutes (min): How long to work, making the labels included.
        device: Where to train. auto takes CUDA or MPS if there is one, and otherwise the CPU.
        hidden_size: The width of a new, untrained network; the paper has 128. 0 keeps the
            starting model, or takes 64 for another architecture.
        without: Parts to leave out, to measure what they add.
        batch_size: The trips in each step. 0 takes 128, or 32 for the paper's architecture.
        learning_rate: AdamW's largest step. It falls to nothing as the time runs out. 0 takes
            0.001, or 0.008 for the paper's architecture.
        dropout: The share of the GRUs' outputs that is dropped while training.
        window: Cells count as neighbours if they are within so many records of each other.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        out: The .safetensors file to write. While training, it holds the best model so far.
        overwrite: Replace an earlier result.
        resume: Go on with a stopped training's model.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.train(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf", minutes=5, out="town.safetensors")
    """

def refine(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    truth: Table | None = None,
    model: FilePath | None = None,
    proximity_weight: float = 0.5,
    turn_weight: float = 0.25,
    u_turn_weight: float = 0.5,
    road_weight: float = 0.08,
    overlap_weight: float = 4.0,
    minutes: float = 10.0,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] = 'auto',
    samples: int = 8,
    restraint: float = 0.1,
    batch_size: int = 64,
    learning_rate: float = 0.0015,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    seed: int = 0,
    out: FilePath,
    overwrite: bool = False,
    resume: bool = False,
) -> dict[str, Any]:
    """Rewards DMM for routes near the records, on major roads, with few turns, and for right
    ones.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an
            extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        truth: Lines or GPS, to reward the overlap with and to judge the new model by.
        model: The model to start from. The shipped one if not given.
        proximity_weight: The weight of the reward for passing near the records, above all on fast
            roads.
        turn_weight: The weight of the reward for turning as often as the records show.
        u_turn_weight: The weight of the reward for making as many U-turns as the records show.
        road_weight: The share by which the distance to a road shrinks for each 10 km/h of its
            speed. The paper's q.
        overlap_weight: The weight of the reward for following known routes: simulated drives,
            your truth if given, and for the paper's model the search's routes. 0 leaves the
            paper's three rewards.
        minutes (min): How long to work.
        device: Where to train. auto takes CUDA or MPS if there is one, and otherwise the CPU.
        samples: The routes drawn for each trip. Each is judged against the others.
        restraint: How firmly the model is held near the starting one. The paper has no such hold.
        batch_size: The trips in each step.
        learning_rate: AdamW's largest step. It falls to nothing as the time runs out.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        out: The .safetensors file to write. While training, it holds the best model so far.
        overwrite: Replace an earlier result.
        resume: Go on with a stopped training's model.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.refine(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf", minutes=5, out="refined.safetensors")
    """

def compare(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    before: FilePath | None = None,
    after: FilePath | None = None,
    truth: Table | None = None,
    before_turn_penalty: float = 10.0,
    after_turn_penalty: float = 10.0,
    before_u_turn_penalty: float = 40.0,
    after_u_turn_penalty: float = 40.0,
    sample: int = 0,
    cases: int = 50,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    seed: int = 0,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> Result:
    """Matches the records twice, and writes the trips and links that changed, with the reasons.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an
            extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        before: A model's file, or the word search. The shipped model if not given.
        after: A model's file, or the word search. The shipped model if not given.
        truth: Where some of the trips really went: lines, or GPS points with times.
        before_turn_penalty (s): The driving time that a driver would give to avoid a turn.
        after_turn_penalty (s): The driving time that a driver would give to avoid a turn.
        before_u_turn_penalty (s): The driving time that a driver would give to avoid a U-turn.
        after_u_turn_penalty (s): The driving time that a driver would give to avoid a U-turn.
        sample: How many trips to draw at random, those with truth first. 0 takes all.
        cases: How many of the trips that changed most to keep: of all, and for each cause.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.compare(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf", before="search")
    """

def sweep(
    *,
    records: Table,
    towers: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    matcher: FilePath | None = None,
    truth: Table | None = None,
    turn_penalties: str = '0, 5, 10, 20, 40',
    u_turn_penalties: str = '0, 15, 40, 120',
    sample: int = 200,
    coverage: FilePath | Result = 'auto',
    stay_radius: float = 200.0,
    stay_span: float = 10.0,
    stay_gap: float = 120.0,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
    threads: int = 0,
    seed: int = 0,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> Result:
    """Matches a sample of trips with each pair of a turn and a U-turn penalty, for heat maps.

    Args:
        records: A time, a trip or user, and a cell or a position in each row. May be a folder of
            files.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        roads: An .osm.pbf or .osm file, or any vector file of lines. Or give a place or an
            extent.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        matcher: A model's file, or the word search. The shipped model if not given.
        truth: Lines or GPS to score each pair of penalties against.
        turn_penalties: Up to ten numbers of seconds, with commas between them.
        u_turn_penalties: Up to ten numbers of seconds, with commas between them.
        sample: How many trips to draw at random, those with truth first.
        coverage: Where each cell serves. auto learns that from the records, none goes by the
            towers alone, or give the GeoPackage that the job coverage wrote.
        stay_radius (m): How far GPS records of a stay may lie from their mean. Cells set their
            own radius.
        stay_span (min): How long a stay lasts at least. For cells, the time to crawl through one
            is added.
        stay_gap (min): A longer silence ends a stay or a trip. For cells, it grows for phones
            seen seldom.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.sweep(records="town/days.csv", towers="town/towers.csv",
            roads="town/roads.osm.pbf", turn_penalties="0, 10, 30")
    """

def evaluate(
    *,
    routes: Table,
    truth: Table,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    model: FilePath | None = None,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    threads: int = 0,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Scores matched routes against true routes or GPS: precision and recall by length.

    Args:
        routes: The GeoPackage that match wrote.
        truth: Where the trips really went: lines, or GPS points with times.
        roads: The roads to match GPS truth to. True routes need none.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        model: A trained model, to plot its cell vectors.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        out: Where to write the tables and plots.
        overwrite: Replace an earlier result.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.evaluate(routes="routes.gpkg", truth="town/true_routes.csv")
    """

def train_poi(
    *,
    stays: Table,
    pois: Table | None = None,
    poi_place: str | None = None,
    poi_extent: str | Sequence[float] | None = None,
    visits: Table | None = None,
    corrections: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    homes: bool = False,
    easy_stays: bool = False,
    minutes: float = 10.0,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] = 'auto',
    heads: int = 3,
    size: int = 64,
    factors: Literal['all', 'paper'] = 'all',
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    threads: int = 0,
    seed: int = 0,
    out: FilePath,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Fits NCF to stays whose POI is known. The model holds those stays, so it is personal data.

    Args:
        stays: A result of match or stays, or any table with a user, a time and a position.
        pois: Points or polygons, or an OpenStreetMap file. Or give a place or an extent.
        poi_place: A place whose POIs to download. Its name is sent to OpenStreetMap's servers.
        poi_extent: An area whose POIs to download. It is sent to OpenStreetMap's servers.
        visits: Map queries or visits, each with a POI and a time. Gives popularity and activity.
        corrections: Stays whose POI you have set, as the panel saves them. They count as labels.
        roads: Roads to cut regions with. Without them, regions are a grid.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        homes: Treat a stay at home like any other.
        easy_stays: Also take the stays that have one clear POI as labelled with it.
        minutes (min): The longest time to work.
        device: Where to train. auto takes CUDA or MPS if there is one, and otherwise the CPU.
        heads: Sets of embeddings. With 0, only the other factors are fused.
        size: The width of the embeddings and of the network.
        factors: paper keeps to the paper's factors and its 100 nearest candidates.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        seed: The same seed gives the same result.
        out: The .safetensors file to write. While training, it holds the best model so far.
        overwrite: Replace an earlier result.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.train_poi(stays="town/true_stays.csv", pois="town/pois.csv",
            out="ncf.safetensors")
    """

def annotate(
    *,
    stays: Table,
    pois: Table | None = None,
    poi_place: str | None = None,
    poi_extent: str | Sequence[float] | None = None,
    visits: Table | None = None,
    corrections: Table | None = None,
    roads: Table | None = None,
    place: str | None = None,
    extent: str | Sequence[float] | None = None,
    homes: bool = False,
    model: FilePath | None = None,
    fewest_people: int = 5,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    threads: int = 0,
    spark: str | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> Result:
    """Finds the POI that each stay was at, with its probability.

    Args:
        stays: A result of match or stays, or any table with a user, a time and a position.
        pois: Points or polygons, or an OpenStreetMap file. Or give a place or an extent.
        poi_place: A place whose POIs to download. Its name is sent to OpenStreetMap's servers.
        poi_extent: An area whose POIs to download. It is sent to OpenStreetMap's servers.
        visits: Map queries or visits, each with a POI and a time. Gives popularity and activity.
        corrections: Stays whose POI you have set, as the panel saves them. They count as labels.
        roads: Roads to cut regions with. Without them, regions are a grid.
        place: A place whose roads to download. Its name is sent to OpenStreetMap's servers.
        extent: An area whose roads to download. It is sent to OpenStreetMap's servers.
        homes: Treat a stay at home like any other.
        model: A model that train-poi wrote. Without one, the domain factors decide.
        fewest_people: A figure from fewer people is withheld or estimated, and all carry noise.
            With 1, figures are exact, and are personal data.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        threads: How many processor cores to use; 0 uses all. The result is the same for any
            number.
        spark: A cluster to run on, such as yarn or spark://host:7077. The data is sent to it.
        out: The GeoPackage to write.
        overwrite: Replace an earlier result.

    Returns:
        The layers by name, with the summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.annotate(stays="routes.gpkg", pois="town/pois.csv")
    """

def inspect(
    file: Table,
    *,
    table: str | None = None,
    towers: Table | None = None,
    columns: Mapping[str, str] | Sequence[str] | None = None,
    crs: str | Mapping[str, str] | Sequence[str] | None = None,
    timezone: str | None = None,
    file_timezone: str | None = None,
    date: str | None = None,
    date_order: Literal['day-first', 'month-first'] | None = None,
    positions: Literal['gps', 'towers'] | None = None,
) -> dict[str, Any]:
    """Shows how a file would be read: its first rows, its columns' roles and a summary.

    Args:
        file: The input.
        table: What the file holds. Guessed from its columns if not given.
        towers: Each cell's position, with its azimuth if known. Not needed if records carry
            positions.
        columns: Corrections to the guessed columns, such as records.time=seen or
            towers.cell_id=lac+cid. Nothing after = means that no column has that role.
        crs: The CRS of inputs that do not state their own, or of one input, as in
            towers=EPSG:32629. Longitude and latitude if not given.
        timezone: The local time zone, such as Europe/Lisbon. Found from the positions if not
            given.
        file_timezone: The zone in which times with no offset are written, such as UTC. The local
            time zone if not given.
        date: The day, as YYYY-MM-DD, of records that hold only a time of day.
        date_order: How to read a date such as 01/02/2024. Needed only if the dates leave it open.
        positions: Whether the positions in the records are GPS fixes or towers. Judged from them
            if not given.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.inspect("town/days.csv", towers="town/towers.csv")
    """

def sample(
    *,
    out: FilePath,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Simulates a town with its roads, railway, towers, POIs, commuters' records and the truth.

    Args:
        out: The folder to write.
        seed: The same seed gives the same result.
        overwrite: Replace an earlier result.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.sample(out="town")
    """

def check(
) -> dict[str, Any]:
    """Loads every library, compiles what the matchers need, and matches one made-up trip.

    Returns:
        The summary.

    Raises:
        CellTrailError: With the cause and the cure.

    Example:
        celltrail.check()
    """
