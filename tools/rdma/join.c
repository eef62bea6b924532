// SPDX-License-Identifier: GPL-2.0
/* Which event follows from which */
#include "checks.h"

/* The kernel breaks QPs and removes GIDs as it hears of an outage, in no fixed order. */
#define SAME_MOMENT	SECOND
/* Hardware finds an error late, and the clocks of two nodes differ. */
#define SOON		(5 * MINUTE)
#define FLAP_PERIOD	HOUR

static bool agree(const struct event *a, const char *a_key, const struct event *b,
		  const char *b_key)
{
	const char *text = event_text(a, a_key);

	return *text && same(text, event_text(b, b_key));
}

/* A job can go on calling a device that has been replaced. */
static bool same_device(const struct event *origin, const struct event *event)
{
	if (origin->node != event->node || !agree(origin, "DEV", event, "DEV"))
		return false;
	return !origin->replaced_at || event->time < origin->replaced_at ||
	       event_is(event, "CAUSE=device_removed");
}

static bool soon_after(const struct event *origin, const struct event *event)
{
	return event->time >= origin->time - SAME_MOMENT && event->time <= origin->time + SOON;
}

static bool near_in_time(const struct event *a, const struct event *b)
{
	return a->time >= b->time - SOON && a->time <= b->time + SOON;
}

/* A row of rdma_cm has no port. */
static bool on_that_port(const struct event *down, const struct event *event)
{
	return same_device(down, event) &&
	       (agree(down, "PO", event, "PO") ||
		(event_is(event, "PO=") && event_is(down, "SEVERAL_PORTS=")));
}

static bool during_outage(const struct event *down, const struct event *event)
{
	uint64_t length = row_number(down->row, "down_ms");
	int64_t since = event->time - down->time;

	if (!on_that_port(down, event) || since < -SAME_MOMENT)
		return false;
	if (since <= SAME_MOMENT || event_is(down, "STILL_DOWN=1"))
		return true;
	/* With no end and no port, the device has gone, and its name may be another's now. */
	return event_is(down, "down_ms=") ? soon_after(down, event) : (uint64_t)since <= length;
}

/* The row has the time at which the error was found, which only bounds that of the error. */
static bool found_after_outage(const struct event *down, const struct event *event)
{
	uint64_t since = event->time - down->time;

	return on_that_port(down, event) && since - row_number(down->row, "down_ms") <= SOON;
}

static bool on_that_device(const struct event *origin, const struct event *event)
{
	return same_device(origin, event) && soon_after(origin, event);
}

static bool with_that_gid(const struct event *origin, const struct event *event)
{
	return on_that_device(origin, event) && agree(origin, "sgid", event, "sgid");
}

static bool in_that_process(const struct event *origin, const struct event *event)
{
	return same_device(origin, event) && agree(origin, "PID", event, "PID") &&
	       event->time >= origin->time - SAME_MOMENT;
}

static bool on_that_qp(const struct event *origin, const struct event *event)
{
	return in_that_process(origin, event) && agree(origin, "QPN", event, "QPN");
}

static bool mirrors(const struct event *a, const struct event *b, const char *own, const char *far)
{
	return agree(a, own, b, far) && agree(a, far, b, own);
}

static bool other_end_of_qp(const struct event *origin, const struct event *event)
{
	if (!near_in_time(origin, event))
		return false;
	return mirrors(origin, event, "src", "dst") ||
	       (mirrors(origin, event, "QPN", "rqpn") &&
		(mirrors(origin, event, "sgid", "dgid") ||
		 (sends_to_lid(origin->row, event->row) && sends_to_lid(event->row, origin->row))));
}

static bool other_end_of_id(const struct event *origin, const struct event *event)
{
	return near_in_time(origin, event) && mirrors(origin, event, "SRC", "DST");
}

static bool on_that_id(const struct event *origin, const struct event *event)
{
	return on_that_device(origin, event) && agree(origin, "SRC", event, "SRC") &&
	       agree(origin, "DST", event, "DST");
}

/* In order of precedence */
static const struct rule {
	const char *origin;
	const char *event;
	bool (*holds)(const struct event *origin, const struct event *event);
	bool is_guess;
} rules[] = {
	/* A device that gives a command's status, or checks an access, is alive. */
	{ "WHAT=device_fatal CAUSE=", "CAUSE=@(device_removed|firmware) status=", on_that_device },
	{ "WHAT=device_fatal CAUSE=",
	  "WHAT=@(*_error|DEVICE_REMOVAL) CAUSE= STATUS=!(*_ACCESS_ERR|*_PROT_ERR|*_REQ_ERR)",
	  on_that_device },
	{ "WHAT=port_down", "CAUSE=@(port_down|no_ack|no_route|no_neighbour|timeout|send_failed)",
	  during_outage },
	{ "WHAT=port_down", "WHAT=gid_removed", during_outage },
	{ "WHAT=port_down", "CAUSE=no_ack late=1", found_after_outage, true },
	{ "WHAT=gid_removed", "WHAT=qp_error CAUSE=@(gid_empty|no_ack)", with_that_gid },
	{ "WHAT=mr_revoked", "WHAT=qp_error CAUSE=revoked", in_that_process },
	{ "WHAT=cq_error", "WHAT=qp_error CAUSE=overrun", in_that_process },
	{ "WHAT=qp_error", "WHAT=modify_qp from=ERR", on_that_qp },
	{ "WHAT=qp_error CAUSE=!(remote)", "WHAT=qp_error CAUSE=remote", other_end_of_qp },
	{ "WHAT=@(REJECT_SENT|ACCEPT_ERROR|NO_LISTENER|BACKLOG_DROP) CAUSE=",
	  "WHAT=@(REJECTED|UNREACHABLE)", other_end_of_id },
	{ "WHAT=REJECTED CAUSE=peer_withdrew", "WHAT=*_ERROR CAUSE=peer_withdrew", on_that_id },
};

struct port_history {
	struct event *outage;
	/* The last that has ended */
	struct event *earlier;
};

/* A port_up only ends an outage, which it tells the length of. */
static void end_outage(struct port_history *port, struct event *up)
{
	struct event *down = port->outage;

	down->row = row_with(down->row, "down_ms", event_text(up, "down_ms"));
	up->origin = down;
	if (port->earlier && down->time - port->earlier->time <= FLAP_PERIOD) {
		down->row = row_with(down->row, "FLAPS", "1");
		port->earlier->row = row_with(port->earlier->row, "FLAPS", "1");
	}
	*port = (struct port_history){ .earlier = down };
}

static void end_outages(const struct vec *events)
{
	struct map *ports = map_new();
	struct event *event;

	vec_for_each(event, events) {
		struct port_history *port;
		const char *name;

		if (!event_is(event, "WHAT=@(port_down|port_up)"))
			continue;

		name = pool_printf("%p %s %s", event->node, event_text(event, "PO"),
				   event_text(event, "DEV"));
		port = map_ensure(ports, name, sizeof(*port));
		if (event_is(event, "WHAT=port_down"))
			port->outage = event;
		else if (port->outage)
			end_outage(port, event);
	}
}

static struct vec *matching(const struct vec *events, const char *terms)
{
	struct vec *found = vec_new();
	struct event *event;

	vec_for_each(event, events)
		if (!event->is_state && !event->origin && event_is(event, terms))
			vec_add(found, event);
	return found;
}

static bool follows_from(const struct event *event, const struct event *origin)
{
	while (event && event != origin)
		event = event->origin;
	return event;
}

/* Of several origins, the latest that is not after the event comes last, and stays. */
static void apply(const struct rule *rule, const struct vec *events)
{
	struct vec *origins = vec_new();
	struct event *origin, *event;

	vec_for_each(origin, events)
		if (!origin->is_state && event_is(origin, rule->origin))
			vec_add(origins, origin);

	vec_for_each(event, matching(events, rule->event)) {
		size_t mark = pool_mark();

		vec_for_each(origin, origins)
			if (!follows_from(origin, event) && rule->holds(origin, event) &&
			    (!event->origin || origin->time <= event->time + SAME_MOMENT))
				event->origin = origin;
		pool_release(mark);
		event->origin_is_guess = event->origin && rule->is_guess;
	}
}

void join_events(const struct vec *events)
{
	struct event *event;

	end_outages(events);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		apply(&rules[i], events);

	vec_for_each(event, events) {
		while (event->origin && event->origin->origin)
			event->origin = event->origin->origin;
		if (event->origin && event_is(event->origin, "WHAT=port_down IN_USE=") &&
		    !event_is(event, "WHAT=port_up"))
			event->origin->row = row_with(event->origin->row, "IN_USE", "1");
	}
}
