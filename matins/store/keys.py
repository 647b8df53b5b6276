"""Every key name. Python and the Lua scripts (as the table `K`) both take them from here.

A name that ends in a colon is a prefix. The broker has `runs`, `runs.POOL`, `deliveries` and `_kombu.*`.
"""

from copy import copy

from matins.core.model.values import DEFAULT_TENANT

FORMAT = 2
OLDEST_READER = 2  # the earliest format whose release can work in a store of ours
MIGRATING = "migrating"  # in place of the format, until a migration is whole
RESTORING = "restoring"  # in place of the format, until a restore is whole

_BY_TENANT = (
    *("jobs", "jobs_in", "due", "history", "failures", "waiting", "limited", "failing", "closed", "audit"),
    *("entries", "open", "dead", "inbox", "questions", "open_questions", "totals", "total_stats"),
)


class Keys:
    def __init__(self, namespace: str) -> None:
        at = f"{namespace}:"
        self.format = at + "format"  # string: the version of this layout
        self.oldest_reader = at + "oldest-reader"  # string: the earliest format whose release may use it
        self.migration = at + "migration"  # hash: how far a migration has come
        self.limits = at + "limits"  # hash: what is kept, and how much runs at once; the roles write it
        self.frozen = at + "frozen"  # string, expiring: a backup or restore is under way
        self.sequence = at + "sequence"  # counter: orders records by creation
        self.secrets = at + "secrets"  # hash: secrets made once per store
        self.tokens = at + "tokens"  # hash: the digest of a token's secret to its record
        # String, expiring: by its digest, the digest of the token that opened it.
        self.session = at + "session:"
        self.totals = at + "totals"  # hash: the counters behind the metrics
        self.roles = at + "roles"  # zset: live processes by when they expire
        self.clock = at + "clock"  # string: the latest time by which anything was planned
        # string: when the clock went back, until the jobs are planned again
        self.stepped_back = at + "stepped-back"
        # hash: each kind that the store has had, to "TIME DETAIL" of its latest
        self.mishaps = at + "mishaps"
        self.untold = at + "untold"  # hash: a mishap that a beat has yet to tell, to its detail
        self.told = at + "told"  # list: the latest entries that belong to no run and need nothing more
        self.damaged = at + "damaged:"  # any type, expiring: a key that had the wrong type, by its old name
        self.role_details = at + "role-details"  # hash: each one's latest description

        # A definition is kept apart from its job's hash, so that Redis can store that hash compactly.
        self.definitions = at + "definitions"  # hash: job id to JSON, which the scripts never decode
        self.job = at + "job:"  # hash: revision, state, next occurrence, last outcome, counters
        self.jobs = at + "jobs"  # zset: job ids by creation
        self.hidden_jobs = at + "hidden-jobs"  # zset: those of one-off calls, by when last seen to be in use
        self.jobs_in = at + "jobs-in:"  # zset: the same as `jobs`, for one state
        self.tagged = at + "tagged:"  # the same for one tag
        self.names = at + "names"  # zset, lexical: folded name, newline, job id; see lua/shared/listing.lua
        self.resumes = at + "resumes"  # zset: paused job ids by when their pause ends
        self.tenants = at + "tenants"  # zset, lexical: those that have a job
        self.job_tenants = at + "job-tenants"  # hash: job id to tenant, but for the default one's
        self.tenant = at + "tenant:"  # by "TENANT:NAME": its own copy of a key that is in _BY_TENANT
        self.moving = at + "moving"  # hash: jobs whose runs have yet to follow an edit, as to a new tenant
        self.due = at + "due"  # zset: scheduled job ids by when they fire
        self.unreadable = at + "unreadable"  # hash: job id to why it was set aside
        self.followers = at + "followers:"  # set: the jobs that run after a job
        self.owned = at + "owned:"  # set: the jobs that one restricted caller made
        self.token_jobs = at + "token-jobs:"  # set: the jobs that one token made over MCP, for any chat
        self.incidents = at + "incidents"  # hash: job id to its incidents, as JSON
        self.failing = at + "failing"  # zset: jobs with an open incident, by when the first opened
        self.closed = at + "closed"  # zset: closed incidents by when they closed
        self.job_closed = at + "closed:"  # the same for one job
        self.closed_incident = at + "closed-incident:"  # hash: its JSON, job and last run, and when it closed
        self.lapses = at + "lapses"  # zset: "KIND JOB" by when a beat must look whether to alert
        self.skipping = at + "skipping"  # zset: jobs whose latest occurrences were all skipped, by since when
        self.alerts = at + "alerts"  # hash: a target for which alerts about lapses wait, to its JSON
        self.target_alerts = at + "alerts:"  # hash: "JOB INCIDENT" to the same alert's line, for one target
        self.pings = at + "pings"  # hash: the secret of a ping URL to its job
        # hash: a job with many undelivered entries, to what its owner was told
        self.backlogs = at + "backlogs"
        self.memory = at + "memory:"  # hash: a job's last answer, what its monitor saw, its notes
        self.spent = at + "spent:"  # hash, expiring: a UTC day's tokens and cost, by job and in all

        self.run = at + "run:"  # hash
        self.history = at + "history"  # zset: run ids by creation
        self.job_history = at + "history:"  # the same for one job
        self.line = at + "line:"  # list: a job's runs that go one after another; only the first is sent out
        self.parallel = at + "parallel:"  # set: a job's queued and running runs that are in no line
        self.kept = at + "kept:"  # list: a job's runs that nothing waits on, oldest first
        self.kept_failures = at + "kept-failures:"  # the same for those that failed or were missed
        self.failures = (
            at + "failures"
        )  # zset: all failed and missed runs, by when they ended, in microseconds
        self.leases = at + "leases"  # zset: running run ids by when their lease ends
        # A limit is "group NAME" or "tenant NAME". A waitlist is a limit's, or "pool QUEUE".
        self.rules = at + "rules"  # hash: a limit to what it was set to, as JSON
        self.places = at + "places:"  # set: the running run ids that count against a limit
        self.starts = at + "starts:"  # zset, expiring: a group's starts within its rate's period, by time
        self.waitlist = at + "waitlist:"  # zset, by "TENANT LIST": run ids by priority, and then in order
        self.tenant_turns = at + "tenant-turns:"  # zset: a waitlist's tenants, the next one first
        self.passes = at + "passes:"  # hash: by tenant, how long its lower priorities have been passed over
        self.waitlists = at + "waitlists"  # zset: waitlists by when a beat must look at them
        self.ready = at + "ready:"  # zset: the runs in a queue's waitlist, by since when
        self.limited = at + "limited"  # zset: the runs in limits' waitlists, by since when
        self.offers = at + "offers:"  # hash: runs at the front of a queue, each to its limits
        self.claimed_at = at + "claimed-at"  # hash: a queue that has offers, to its latest claim
        self.passed_over = at + "passed-over"  # zset: runs that a worker could not do, by their next offer
        self.retries = at + "reruns"  # zset: failed run ids by when their next attempt is due
        self.job_retries = at + "reruns:"  # set: those of one job
        self.holds = at + "holds"  # zset: held job ids by when their hold ends
        self.held = at + "held:"  # zset: a job's runs that wait for its hold to end, by creation
        self.waiting = at + "waiting"  # zset: runs that hold no worker while they wait, by when they wake
        self.steps = at + "steps:"  # hash: a run's steps by id, each as "STARTED FINISHED JSON"
        # hash: their values; what the run began with; its conversation
        self.step_values = at + "step-values:"
        self.question = at + "question:"  # hash
        self.questions = at + "questions"  # zset: question ids by creation
        self.job_questions = at + "questions:"  # the same for one job
        self.open_questions = at + "open-questions"  # the same for those that wait for an answer
        self.question_turns = at + "question-turns"  # zset: questions by when a beat must look at them
        # list: the latest whose runs are gone, so that links can say so
        self.old_questions = at + "old-questions"
        # list, expiring: what we have said in a message, a thread or a chat that is listened to
        self.sent = at + "sent:"
        # zset: a platform's "CHAT THREAD MESSAGE" that must be polled, by when sent
        self.threads = at + "threads:"
        self.listener = at + "listener:"  # hash: who listens to a platform, and how far it has read
        self.web_address = at + "web-address"  # string: where the latest web role listened
        self.cancelling = at + "cancelling"  # set: running run ids that were asked to stop
        self.output = at + "output:"  # string: a finished run's output, compressed
        self.live_output = at + "live-output:"  # string: what a running run has printed so far
        self.live_stderr = at + "live-stderr:"
        self.live_transcript = at + "live-transcript:"  # string: a line of JSON for each item so far
        # hash: a run's input or an entry's long body, compressed, and its holders
        self.shared = at + "shared:"

        # hash, by its content's hash: size, holders, and its object if it is in a bucket
        self.file = at + "file:"
        self.file_chunk = at + "file-chunk:"  # string: by that hash, a colon and a number
        self.file_bytes = at + "file-bytes"  # counter: of the files that are in the store itself
        self.unheld_files = at + "unheld-files"  # zset: those that nothing holds, by when they may go
        self.old_objects = at + "old-objects"  # set: objects that a beat has yet to delete from their bucket
        # list, by "FOLLOWER LEADER": what that leader has handed on, until all have
        self.arrivals = at + "arrivals:"
        # hash, expiring: a job's counts by UTC day; under no id, those of all jobs
        self.stats = at + "stats:"
        self.total_stats = self.stats
        self.audit_record = at + "audit-record:"  # hash
        self.audit = at + "audit"  # zset: audit record ids by creation
        self.job_audit = at + "audit:"  # the same for one job
        self.kept_audit = at + "kept-audit:"  # list: one tenant's, oldest first
        self.entry = at + "entry:"  # hash
        self.message = at + "message:"  # string: what an undelivered entry sends, compressed
        self.entries = at + "entries"  # zset: entry ids by creation
        self.job_entries = at + "entries:"  # the same for one job
        self.open = at + "open"  # the same for entries that are still being tried
        self.dead = at + "dead"  # the same for entries that were given up on
        self.lane = at + "lane:"  # hash: state, sender, earliest next try
        self.lane_entries = at + "lane-entries:"  # zset: a lane's open entries by creation
        self.lane_turns = at + "lane-turns:"  # zset: the same by their next turn
        self.turns = at + "turns"  # zset: waiting lanes by when they are next tried
        self.lane_leases = at + "lane-leases"  # zset: sending lanes by when their lease ends
        self.slots = at + "slots:"  # set: an endpoint's lanes that are queued or sending
        self.parked = at + "parked:"  # list: an endpoint's lanes that wait for a slot
        self.unheard = at + "unheard:"  # zset: a lane's entries that died of an outage, until it is told
        self.rejected = at + "rejected"  # zset: lanes whose credentials are rejected, by since when
        self.rejected_jobs = at + "rejected-jobs:"  # hash: each job that waits in such a lane, to an entry
        self.rejections = at + "rejections"  # set: "LANE JOB", until the job's incidents are up to date
        self.inbox = at + "inbox"  # zset: entries that wait to be read, by creation
        self.origin_inbox = at + "inbox:"  # the same for one origin
        self.pace = at + "pace:"  # string, expiring: a rate limit's state
        self.moved = at + "moved"  # hash: a chat to the one that replaced it

        self.outbox = at + "outbox"  # zset: "QUEUE ID" by time, until its publish is confirmed
        self.published = at + "published:"  # zset: a queue's unclaimed ids by when they were confirmed
        self.consumed = at + "consumed"  # hash: queue to the newest stamp that was taken from it

        self.wake = at + "wake"  # channel: tells the beats that something falls due sooner
        self.fence = at + "fence"  # channel: nobody listens; it marks a place in the replication stream
        self.events = at + "events"  # channel: "KIND ID JOB STATE TENANT" for each change

        # Only in format 1.
        self.old_group, self.old_group_waiting = at + "group:", at + "group-waiting:"
        self.old_group_woken, self.old_crowded = at + "group-woken:", at + "crowded"

    def within(self, tenant: str) -> "Keys":
        """With that tenant's own indexes and totals. The default tenant has none."""
        keys = copy(self)
        for name in _BY_TENANT if tenant != DEFAULT_TENANT else ():
            setattr(keys, name, f"{self.tenant}{tenant}:{getattr(self, name).removeprefix(self.broker)}")
        return keys

    @property
    def broker(self) -> str:
        """What goes before a queue's name. These keys are Celery's, and no part of a backup."""
        return self.format.removesuffix("format")

    def entries_index(self, job_id: str | None, state: str | None) -> str:
        """The narrowest index that has all such entries."""
        by_state = {None: self.entries, "delivered": self.entries, "dead": self.dead}.get(state, self.open)
        return self.job_entries + job_id if job_id else by_state

    def questions_index(self, job_id: str | None, only_open: bool) -> str:
        return self.job_questions + job_id if job_id else self.open_questions if only_open else self.questions
