#include "core/cli/commands.h"

#include <limits.h>

#include "core/base/text.h"

const struct command commands[] = {
    {"", "--cloud-provider=NAME", "Run against a cluster.",
     "  autoscaler --cloud-provider=kwok --policy least_waste.lua\n"
     "  autoscaler --cloud-provider=aws --nodes=1:10:workers --dry-run\n",
     0, command_daemon},
    {"demo", "", "Play a built-in cluster in virtual time, with any policies and flags.",
     "  autoscaler demo --expander=price --scale-down-unneeded-time=2m\n  autoscaler demo --serve\n", 0, command_demo},
    {"plan", "[-f PATH]...", "Print what it would do, and why.",
     "  autoscaler plan -f examples/shop.yaml\n"
     "  kubectl get nodes,pods,ds,rs,sts,jobs,pdb,pv,pvc,sc -A -o yaml --show-managed-fields |\n"
     "    autoscaler plan -f - -f groups.yaml -o json\n",
     0, command_plan},
    {"status", "", "Ask the running daemon who leads, and how its groups, pods and policies stand.",
     "  autoscaler status --context=production\n"
     "  autoscaler status --daemon=http://127.0.0.1:8086 -o json\n",
     0, command_status},
    {"history", "[node NAME | group NAME | pod NS/NAME | workload NS/NAME]",
     "Ask the running daemon what it did, and why.",
     "  autoscaler history --since=12h\n"
     "  autoscaler history pod shop/web-6f7c9-x2k4p -o json\n",
     2, command_history},
    {"pause", "", "Stop the daemon's changes, or some of them, and release the nodes that it is draining.",
     "  autoscaler pause --reason='incident 4711'\n"
     "  autoscaler pause --only=scale-down --group=spot --for=2h\n",
     0, command_pause},
    {"resume", "", "Lift every pause, or those of some kinds or groups.",
     "  autoscaler resume\n"
     "  autoscaler resume --only=scale-up\n",
     0, command_resume},
    {"rotate", "GROUP", "Replace all the nodes of a group or a Fleet, or resume a rotation that has stopped.",
     "  autoscaler rotate workers\n"
     "  autoscaler rotate workers --wait=false -o json\n"
     "  autoscaler rotate workers --cancel\n",
     1, command_rotate},
    {"explain", "pod NS/NAME | pods | node NAME | group|quota NAME | deployment|hpa|vpa|buffer|provreq NS/NAME",
     "Print why a pod has no node, why a node stays, or how replicas are worked out.",
     "  autoscaler explain pod default/web-0 -f examples/shop.yaml\n"
     "  autoscaler explain node worker-3\n"
     "  autoscaler explain deployment/web -n shop\n",
     2, command_explain},
    {"simulate", "SCENARIO...", "Play a scenario or a recording in virtual time.",
     "  autoscaler simulate examples/five_groups.yaml --against price.lua --report report.html\n"
     "  autoscaler simulate examples/web_service.yaml --against-flags=--provision-ahead --narrate\n",
     INT_MAX, command_simulate},
    {"test", "[PATH]...", "Run the *_spec.lua files of policies, offline.",
     "  autoscaler test examples/policies --coverage\n"
     "  autoscaler test my_policy_spec.lua --filter=weekend -o junit\n",
     INT_MAX, command_test},
    {"check", "POLICY...", "Load policies, run their specs and try a decision, as a reload would.",
     "  autoscaler check my_policy.lua\n"
     "  autoscaler check policies/ -f snapshot.yaml\n",
     INT_MAX, command_check},
    {"eval", "EXPRESSION", "Print the value of a Lua expression over the views that policies get.",
     "  autoscaler eval 'ctx.cluster.price' -f examples/shop.yaml\n"
     "  autoscaler eval 'nodes[1].pods' -f examples/shop.yaml -o json\n",
     1, command_eval},
    {"snapshot", "", "Print a live cluster as input for -f, without env values, commands or secrets.",
     "  autoscaler snapshot --cloud-provider=aws --nodes=1:10:workers > snapshot.json\n"
     "  autoscaler snapshot -f dump.yaml > shareable.json\n",
     0, command_snapshot},
    {"doctor", "[-f PATH]...", "Look for what is wrong with a set-up, and say how to fix it.",
     "  autoscaler doctor --context=staging --cloud-provider=aws --nodes=1:10:workers\n"
     "  autoscaler doctor -f examples/shop.yaml\n",
     0, command_doctor},
    {"cost", "[-f PATH]...", "Report what the nodes cost, who uses them, and what is wasted.",
     "  autoscaler cost --price-table=prices.yaml\n"
     "  autoscaler cost -f examples/shop.yaml -o json\n",
     0, command_cost},
    {"policy", "list | show NAME | new NAME | library FOLDER", "List or print the bundled policies, or start one.",
     "  autoscaler policy show drain_rules > drain_rules.lua\n"
     "  autoscaler policy new keep_batch\n"
     "  autoscaler policy library .lua    # for an editor, or plain busted\n",
     2, command_policy},
    {"completion", "bash | zsh | fish", "Print the completion script for a shell.",
     "  source <(autoscaler completion bash)\n"
     "  autoscaler completion fish | source\n",
     1, command_completion},
    {"version", "", "Print the version.", "  autoscaler version\n", 0, command_version},
    {"help", "[COMMAND | flags | man]", "Print help, the reference of flags in Markdown, or the man page.",
     "  autoscaler help plan\n"
     "  autoscaler help man | man -l -\n",
     1, command_help},
    {0},
};

const char *program_name = "autoscaler";

const struct command *command_find(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (text_equal(command->name, name))
            return command;
    return NULL;
}
