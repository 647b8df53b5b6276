"""Inputs to start from. Their words are the fuzzer's dictionary too."""

SEEDS = {
    "schedules": [
        *(
            "30 7 * * 4",
            "*/15 9-17 1,15,L jan-jun mon#2 30s",
            "0 0 LW * ?",
            "0 0 15W * 5L",
            "@daily",
            "manual",
        ),
        *("every 1h30m", "in 20m", "a week from now", "2027-03-28T02:30:00+01:00", "at 9999-12-31 23:59"),
        *(
            "weekdays at 9am and 5:30pm",
            "every 2 weeks on monday at noon",
            "last friday of the month at 17:00",
        ),
        *("every 15 minutes from 9am to 5pm except sunday", "tomorrow at midnight", "next tuesday 8am UTC"),
        *("daily from 2027-03-01 until 2027-04-01", "every 3 months on the 31st", "every year on feb 29"),
        *(
            "every other day at 8; hourly",
            "CRON_TZ=Europe/Berlin 0 9 * * *",
            "2nd business day of every quarter",
        ),
    ],
    "durations": ["250ms", "1h30m", "1.5 days", "5 minutes 3 secs", "5214w", "0s"],
    "rates": ["10/s", "100/5m", "1000 per day", "3/1.5h", "100000/31d", "1/1m30s", "1/10ms"],
    "targets": [
        *("telegram:-1001234567890:7", "slack:#ops", "slack:C0123:1700000000.000100", "discord:123456:789"),
        *(
            "matrix:!room:example.org",
            "ntfy:ops",
            "ntfy:https://ntfy.example.org/a",
            "email:Ada <ada@example.org>",
        ),
        *("webhook:https://user:secret@[::1]:8443/a,b?token=x#y", "home,origin,all,local,inbox", "ops"),
    ],
    "crontabs": [
        "# note\nMAILTO=ada@example.org, root\nCRON_TZ='Europe/Berlin'\n*/90 1-5/2 * jan sun date +\\%F%in%put\n",
        'HOME="/srv"\n@reboot true\n@weekly root -n -s cd /srv && ./job\n0~30 9 1 * 7 www-data php artisan\n',
    ],
    "step-frames": ["5 3\nhelloabc", "3 0 2\nendok", "33554432\nx", "-1 +2 1_0\nabcdefghijkl"],
    # A line is a request, with tabs between its fields. KEY stands for a step that has begun.
    "step-requests": [
        "end\tKEY\tok\t1\tone\nbegin\tshell\tb\tKEY\targs\tmain\tonce heading unordered\nahead\tKEY\nused\tKEY\t1",
        "again\tKEY\tmain\twhy\nend\tKEY\terror\t{}\twhy\nleave\tKEY\nsleep\t2h\t\tmain\t",
        'leave\tKEY\nask\t["Which?", ["a", "b"], "a", "1h"]\t\tmain\tunordered',
        "leave\tKEY\nsleep\t2027-03-01T09:00:00Z\t\tmain\t",
        "fail\tbecause",
    ],
}
