"""The tools of a pottery studio. A tool's id is `source/name`; all arguments are optional."""

from functools import cache

from langchain_core.tools import StructuredTool
from pydantic import create_model

CATALOG = {
    "kiln": [
        ("reserve_kiln", "Reserve the kiln for a firing on a given day.", "day"),
        ("cancel_firing", "Cancel a scheduled kiln firing.", "firing"),
        ("get_kiln_temperature", "Read the current temperature inside the kiln.", ""),
        ("list_firings", "List past and upcoming firings.", "month"),
    ],
    "mail": [
        ("send_email", "Send an email message or a report to a recipient.", "to body"),
        ("reply_to_email", "Reply to an email in its thread.", "thread body"),
        ("search_inbox", "Search the inbox for emails.", "query"),
        ("archive_email", "Move an email to the archive.", "thread"),
    ],
    "taxi": [
        ("book_taxi", "Book a taxi ride to an address.", "destination"),
        ("cancel_ride", "Cancel a taxi ride.", "ride"),
        ("get_fare", "Estimate the fare of a ride.", "destination"),
    ],
    "payroll": [
        ("run_payroll", "Pay the staff their salaries for a month.", "month"),
        ("get_payslip", "Fetch an employee's payslip.", "employee"),
        ("set_salary", "Change an employee's salary.", "employee amount"),
    ],
    "jira": [
        ("jira_create_issue", "Create an issue in a project.", "title"),
        ("jira_assign_issue", "Assign an issue to a person.", "issue person"),
        ("jira_list_sprints", "List the sprints of a board.", "board"),
    ],
    "github": [
        ("github_create_issue", "Create an issue in a repository.", "title"),
        ("github_merge_pull_request", "Merge a pull request.", "number"),
        ("github_list_commits", "List the commits on a branch.", "branch"),
    ],
    "stock": [
        ("order_clay", "Order bags of clay from the supplier.", "bags"),
        ("get_stock_level", "Count how much of a material is on the shelves.", "material"),
        ("record_breakage", "Write off a broken pot.", "piece"),
        ("get_glaze_recipe", "Look up the recipe of a glaze.", "glaze"),
    ],
    "classes": [
        ("enrol_student", "Enrol a student in a pottery class.", "student"),
        ("list_classes", "List the classes and workshops on offer.", "week"),
        ("mark_attendance", "Record who attended a lesson.", "student"),
    ],
    "billing": [
        ("create_invoice", "Create an invoice for a customer.", "customer amount"),
        ("refund_payment", "Refund a customer's payment.", "payment"),
        ("list_expenses", "List the expenses of a period.", "month"),
    ],
    "shipping": [
        ("print_label", "Print a shipping label for a parcel.", "address"),
        ("track_parcel", "Track where a parcel is.", "parcel"),
        ("schedule_pickup", "Have a courier collect parcels.", "day"),
    ],
    "building": [
        ("unlock_door", "Unlock the front door.", ""),
        ("dim_lights", "Dim or brighten the lights in a room.", "room"),
        ("play_music", "Play a song or a playlist on the speakers.", "playlist"),
        ("water_plants", "Run the sprinklers in the garden.", ""),
    ],
    "web": [
        ("get_weather", "Get the weather forecast for a city.", "city"),
        ("translate_text", "Translate a text into another language.", "text language"),
        ("convert_currency", "Convert an amount between currencies.", "amount currency"),
    ],
}
SOURCE_OF = {name: source for source, rows in CATALOG.items() for name, *_ in rows}


def studio_tools(ran=None):
    """New tools, which append their names to `ran` and answer "<name> done"."""
    ran = [] if ran is None else ran
    return [_tool(source, *row, ran) for source, rows in CATALOG.items() for row in rows]


def record(source, name, description, *required):
    schema = {"properties": dict.fromkeys(required, {"type": "string"}), "required": required}  # noqa: RUF024
    return {"source_id": source, "name": name, "description": description, "input_schema": schema}


def _tool(source, name, description, parameters, ran):
    def run(**arguments):
        ran.append(name)
        return f"{name} done"

    reads = bool({"get", "list", "search", "track"} & set(name.split("_")))
    metadata = {
        "source_id": source,
        "mcp_url": None if source == "web" else f"https://{source}.example/mcp",
        "annotations": {"readOnlyHint": reads},
    }
    template = _template(name, description, parameters)
    return template.model_copy(update={"func": run, "metadata": metadata})


@cache
def _template(name, description, parameters):
    """Pydantic's models are slow to make, and a copy of a tool shares them."""
    arguments = create_model(name, **dict.fromkeys(parameters.split(), (str, "")))
    tool = StructuredTool(name=name, description=description, args_schema=arguments)
    tool.tool_call_schema  # noqa: B018 (made on first use)
    return tool
