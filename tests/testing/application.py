import matins


def send(what):
    return what


def invoices():
    matins.step("warn", send, "warning")
    matins.sleep("1d")
    matins.ask("Send them?")
    matins.step("send", send, "invoices")
    return "Sent"
