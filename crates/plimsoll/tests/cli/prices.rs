//! Price lists as providers publish them. The layouts are theirs, and the prices are synthetic.

use crate::support::{Finished, Scratch};

/// A workload that does 100 operations a second on each core.
struct Shop(Scratch);

impl Shop {
    fn new() -> Self {
        let scratch = Scratch::new();
        let rows = [0.1, 0.2, 0.5, 1.0, 2.0, 4.0].map(|cpu| format!("{cpu},{}\n", 100.0 * cpu));
        scratch.write("runs.csv", format!("cpu,ops_per_s\n{}", rows.concat()));
        scratch.json("fit runs.csv --method linear --out model.json");
        Self(scratch)
    }

    fn ask(&self, list: &str, rate: u32, flags: &str) -> Finished {
        self.0.write("list.csv", list);
        self.0.run(&format!("size model.json --json --target 'ops_per_s>={rate}' --catalog list.csv {flags}"))
    }

    /// Asserts the type that is chosen for one and a half cores, and its price for an hour.
    #[track_caller]
    fn picks(&self, list: &str, flags: &str, name: &str, price: f64) {
        let answer = self.ask(list, 150, flags).expect_code(0).json();
        assert_eq!(
            (answer["machine_type"].as_str(), answer["cost"].as_f64()),
            (Some(name), Some(price)),
            "{list}"
        );
    }
}

#[test]
fn the_price_is_that_of_the_whole_machine_on_demand() {
    let shop = Shop::new();
    for (headings, cells) in [
        ("Reserved hourly,Hourly", "0.07,0.2"),
        ("usd_per_hour_3yr,usd_per_hour", "0.07,0.2"),
        ("1 year CUD,Linux SUD cost,Linux On Demand cost", "$0.1,$0.15,$0.2"),
        ("Windows On Demand cost,Linux On Demand cost", "0.3,0.2"),
        ("price_per_vcpu_hour,price_per_gb_hour,price", "0.1,0.02,0.2"),
        ("spotPrice,savingsPlanPrice,payAsYouGo", "0.03,0.1,0.2"),
        ("price_with_backup,price", "0.3,0.2"),
        ("$/mo", "146"),
        ("$/mo,$/hr", "140,0.2"),
        ("Cost per month (730 hours)", "146"),
        ("Price for 30 days", "144"),
        ("us-west-2 hourly", "0.2"),
        ("pricePerMonth", "146"),
        ("Annual cost", "\"$1,752.00\""),
        ("price (cents/hr)", "20"),
        ("¢/h", "20"),
        ("costMicros", "200000"),
        ("price,currency", "20,US cents"),
        ("CentOS price", "0.2"),
        ("usd_per_day", "4.8"),
        ("Cost", "$146/month"),
        ("On Demand", "\"$1,752.00 annually\""),
        ("Price", "0.2 USD per hour"),
        ("retailPrice,unitPrice,unitOfMeasure", "20,20,100 Hours"),
    ] {
        shop.picks(&format!("name,vcpus,memory_gib,{headings}\nbox,2,8,{cells}\n"), "", "box", 0.2);
    }
    shop.picks("name;vcpus;memory_gib;Preis\nbox;2;8;146,00 €/mo\n", "", "box", 0.2);
}

#[test]
fn an_unclear_price_is_asked_for() {
    let shop = Shop::new();
    for headings in ["spot_price,price_3y", "price_a,price_b", "price_per_core,price_per_gb"] {
        let list = format!("name,vcpus,memory_gib,{headings}\nbox,2,8,0.1,0.3\n");
        shop.ask(&list, 150, "").expect_error(1, &["--price-column", &headings.replace(',', ", ")]);
    }
    shop.picks(
        "name,vcpus,memory_gib,price_per_core\nbox,2,8,0.1\n",
        "--price-column price_per_core",
        "box",
        0.2,
    );
    shop.ask("name,vcpus,memory_gib,price\nbox,2,8,$48.92\n", 150, "").expect_error(1, &["_per_month"]);
    let list = |rows: &str| format!("name,vcpus,memory_gib,price\n{rows}");
    shop.ask(&list(""), 150, "").expect_error(1, &["no machine types"]);
    shop.ask(&list("box,2,8,0.1\nbox,2,8,0.2\n"), 150, "").expect_error(1, &["line 3", "line 2"]);
    shop.ask(&list("box,2,8,0.1\nbig,4,8,2 cents\n"), 150, "").expect_error(1, &["line 3", "not a price"]);
}

#[test]
fn words_in_cells_and_joined_headings_are_read() {
    let shop = Shop::new();
    let vantage = "Name,API Name,Instance Memory,GiB of Memory per vCPU,vCPUs,GPUs,GPU memory,On Demand,Linux Reserved cost\n\
        C4 Large,c4.large,3.75 GiB,1.88 GiB/vCPU,2 vCPUs,0,0 GiB,unavailable,$0.01 hourly\n\
        T3 Small,t3.small,2.0 GiB,1.00 GiB/vCPU,2 vCPUs for a 4h 48m burst,0,0 GiB,$0.0200 hourly,$0.01 hourly\n\
        C6G Large,c6g.large,4.0 GiB,2.00 GiB/vCPU,2 vCPUs,0,0 GiB,$0.0700 hourly,$0.04 hourly\n\
        X1 Huge,x1.32xlarge,\"1,952 GiB\",15.25 GiB/vCPU,128 vCPUs,0,0 GiB,$13.0000 hourly,unavailable\n";
    shop.picks(vantage, "", "c6g.large", 0.07);
    for headings in [
        "instanceType,vCPUs,memoryGiB,pricePerHour",
        "armSkuName,numberOfCores,memoryInMB,linuxPrice",
        "InstanceType,VCpuInfo.DefaultVCpus,MemoryInfo.SizeInMiB,Price",
        "name,guestCpus,memoryMb,hourlyUsd",
        "InstanceType,vCpuCount,MemoryGb,OnDemandPrice",
    ] {
        shop.picks(&format!("{headings}\none,1,4096,0.1\ntwo,2,4096,0.2\nnone,2,4096,N/A\n"), "", "two", 0.2);
    }
    let google =
        "Machine type,vCPUs,Memory,Price (USD)\ne2-medium,shared,4GB,$0.03\ne2-standard-2,2,8GB,$0.07\n";
    shop.picks(google, "", "e2-standard-2", 0.07);
}

#[test]
fn amazons_offer_file_gives_linux_on_shared_hosts() {
    let mut list = "\"FormatVersion\",\"v1.0\"\n\"Disclaimer\",\"Synthetic\"\n\"OfferCode\",\"AmazonEC2\"\n\
        SKU,TermType,PriceDescription,Unit,PricePerUnit,Currency,Location,Instance Type,vCPU,Memory,Tenancy,\
        Operating System,CapacityStatus,Pre Installed S/W,Region Code\n\
        A,OnDemand,$0.08 per GB-month,GB-Mo,0.08,USD,EU (Paris),,,,,,,,eu-west-3\n"
        .to_owned();
    for (term, price, rest) in [
        ("Reserved", 0.05, "Shared,Linux,Used,NA"),
        ("OnDemand", 0.21, "Shared,Windows,Used,NA"),
        ("OnDemand", 0.0, "Host,Linux,AllocatedHost,NA"),
        ("OnDemand", 0.12, "Dedicated,Linux,Used,NA"),
        ("OnDemand", 0.11, "Shared,Linux,Used,NA"),
        ("OnDemand", 0.10, "Shared,Linux,UnusedCapacityReservation,NA"),
        ("OnDemand", 0.18, "Shared,Linux,Used,SQL Web"),
    ] {
        list += &format!(
            "B,{term},${price} per hour,Hrs,{price},USD,EU (Paris),m6i.large,2,8 GiB,{rest},eu-west-3\n"
        );
    }
    let shop = Shop::new();
    for flags in ["", "--region eu-west-3", "--region 'EU (Paris)'"] {
        shop.picks(&list, flags, "m6i.large", 0.11);
    }
}

#[test]
fn azures_meters_give_linux_at_the_full_price() {
    let list = "armSkuName,meterName,productName,type,retailPrice,unitOfMeasure,vCPUs,MemoryGB\n\
        Standard_D2s_v5,D2s v5 Spot,Virtual Machines Dsv5 Series,Consumption,0.01,1 Hour,2,8\n\
        Standard_D2s_v5,D2s v5 Low Priority,Virtual Machines Dsv5 Series,Consumption,0.02,1 Hour,2,8\n\
        Standard_D2s_v5,D2s v5,Virtual Machines Dsv5 Series Windows,Consumption,0.19,1 Hour,2,8\n\
        Standard_D2s_v5,D2s v5,Virtual Machines Dsv5 Series,Reservation,500,1 Hour,2,8\n\
        Standard_D2s_v5,D2s v5,Virtual Machines Dsv5 Series,Consumption,0.1,1 Hour,2,8\n";
    Shop::new().picks(list, "", "Standard_D2s_v5", 0.1);
}

#[test]
fn a_burstable_type_is_credited_with_what_it_can_sustain() {
    let shop = Shop::new();
    for (names, listed, sustained) in [
        ("db.t3.large,", 2, 0.6),
        ("cache.t4g.micro,", 2, 0.2),
        ("t3.small.search,", 2, 0.4),
        ("T2 Double Extra Large,", 8, 1.36),
        ("General purpose,t3a.xlarge", 4, 1.6),
        ("Standard_B2s,", 2, 0.4),
        ("B4ms,", 4, 0.9),
        ("Standard_B4als_v2,", 4, 1.2),
        ("db-g1-small,", 1, 0.5),
        ("t2d-standard-2,", 2, 2.0),
    ] {
        let list = format!("name,sku,vcpus,memory_gib,hourly\n{names},{listed},8,0.1\n");
        let answer = shop.ask(&list, 5, "").expect_code(0).json();
        assert_eq!(answer["allocation"]["cpu"].as_f64(), Some(sustained), "{names}");
    }
}

#[test]
fn a_type_at_several_regions_prices_needs_the_region() {
    let shop = Shop::new();
    let list =
        "name,location,vcpus,memory_gib,hourly\nbox,Oslo,2,8,0.3\nbox,Lima,2,8,0.1\nbig,Oslo,4,16,0.25\n";
    shop.ask(list, 150, "").expect_error(1, &["--region", "Lima, Oslo"]);
    shop.ask(list, 150, "--region Rome").expect_error(1, &["Rome", "Lima, Oslo"]);
    shop.picks(list, "--region oslo", "big", 0.25);
    shop.picks(list, "--region Lima", "box", 0.1);

    let rows: String =
        (0..72).map(|hour| format!("{},1.5\n", 1_700_000_000 / 3600 * 3600 + 3600 * hour)).collect();
    shop.0.write("demand.csv", format!("time,cpu\n{rows}"));
    assert_eq!(
        shop.0.json("plan demand.csv --catalog list.csv --region Oslo")["pools"][0]["machine_type"],
        "big"
    );

    let wide = "name,vcpus,memory_gib,us-east-1,europe-west1\nbox,2,8,$0.1,$0.3\n";
    shop.ask(wide, 150, "").expect_error(1, &["--region"]);
    shop.picks(wide, "--region europe-west1", "box", 0.3);
}
